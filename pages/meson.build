fs = import('fs')

# Each page's files, every script after those that it imports.
page_sources = {
  'simulation': {
    'styles': ['shared/page'],
    'scripts': ['simulation/model', 'simulation/charts', 'simulation/page'],
  },
  'dashboard': {
    'styles': ['shared/page'],
    'scripts': ['dashboard/page'],
  },
}

page_texts = {}
foreach page, sources : page_sources
  style = ''
  foreach name : sources['styles']
    style += fs.read(name + '.css')
  endforeach

  # A page fetches no file, so its modules become one script. An import must fit on one line.
  lines = []
  foreach name : sources['scripts']
    foreach line : fs.read(name + '.js').replace('\nexport ', '\n').split('\n')
      if not line.startswith('import ')
        lines += line
      endif
    endforeach
  endforeach

  text = fs.read(page / 'page.html').replace('{{style}}', style).replace('{{script}}', '\n'.join(lines))
  assert(not text.contains(')embedded"'), 'The page would end its string literal in pages.cpp.in.')
  page_texts += {page.to_upper(): text}
endforeach

pages_source = configure_file(input: 'pages.cpp.in', output: 'pages.cpp', configuration: page_texts)

pages_dep = declare_dependency(
  link_with: static_library('pages', pages_source, kwargs: from_root),
  include_directories: root,
)
