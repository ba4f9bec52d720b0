fs = import('fs')

# Every script comes after those that it imports.
shared_scripts = ['format', 'view', 'dom', 'controls', 'surface', 'chart', 'scene', 'timeline']
page_scripts = {
  'simulation': ['model', 'charts', 'tables', 'page'],
  'dashboard': ['clock', 'model', 'explanation', 'plan', 'gpus', 'quota', 'tables', 'page'],
}

page_texts = {}
foreach page, own_scripts : page_scripts
  # A page fetches no file, so its modules become one script. An import must fit on one line, and names must differ.
  lines = []
  foreach folder, names : {'shared': shared_scripts, page: own_scripts}
    foreach name : names
      foreach line : fs.read(folder / name + '.js').replace('\nexport ', '\n').split('\n')
        if not line.startswith('import ')
          lines += line
        endif
      endforeach
    endforeach
  endforeach

  style = fs.read('shared/page.css') + fs.read(page / 'page.css')
  text = fs.read(page / 'page.html').replace('{{style}}', style).replace('{{script}}', '\n'.join(lines))
  assert(not text.contains(')embedded"'), 'The page would end its string literal in pages.cpp.in.')
  page_texts += {page.to_upper(): text}
endforeach

pages_source = configure_file(input: 'pages.cpp.in', output: 'pages.cpp', configuration: page_texts)

pages_dep = declare_dependency(
  link_with: static_library('pages', pages_source, kwargs: from_root),
  include_directories: root,
)
