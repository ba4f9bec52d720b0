fs = import('fs')

scripts = []
foreach name : ['model', 'charts', 'page']
  scripts += fs.read(name + '.js')
endforeach
page = fs.read('page.html').replace('{{style}}', fs.read('page.css'))

pages_source = configure_file(
  input: 'pages.cpp.in',
  output: 'pages.cpp',
  configuration: {'SIMULATION': page.replace('{{script}}', '\n'.join(scripts))},
)

pages_dep = declare_dependency(
  link_with: static_library('pages', pages_source, kwargs: from_root),
  include_directories: root,
)
