subdir('unit')
subdir('bench')
subdir('fuzz')
subdir('simulation')
