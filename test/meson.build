subdir('unit')
subdir('bench')
subdir('fuzz')
