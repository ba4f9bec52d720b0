controller_sources += files(
  'instruments.cpp',
  'measured.cpp',
  'page.cpp',
  'process.cpp',
  'server.cpp',
  'sheet.cpp',
)
