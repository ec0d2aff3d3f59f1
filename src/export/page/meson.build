sources += custom_target('page',
  input: ['page.html', 'page.css', 'words.js', 'data.js', 'paint.js', 'chart.js', 'table.js',
    'main.js'],
  output: 'page.c', capture: true,
  command: [find_program('python3'), files('../../../scripts/embed_page.py'), '@INPUT0@'])
