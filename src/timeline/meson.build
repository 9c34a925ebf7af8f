# The page to send has the same colours, also in a build that can't draw.
palette_lib = static_library('warpline-palette', 'palette.c', dependencies: diagnosis_dep)
palette_dep = declare_dependency(link_with: palette_lib, dependencies: diagnosis_dep)
if not have_gui
  subdir_done()
endif

timeline_deps = [report_dep, formats_dep, diagnosis_dep, palette_dep, pangocairo_dep]
timeline_lib = static_library(
  'warpline-timeline',
  files(
    'caption.c',
    'context/nest.c',
    'context/tracks.c',
    'critical-path.c',
    'frame/bands.c',
    'frame/draw-list.c',
    'frame/footer.c',
    'frame/hidden-hits.c',
    'frame/overlays.c',
    'frame/overview.c',
    'frame/path.c',
    'frame/ruler.c',
    'frame/sampler.c',
    'frame/titles.c',
    'gaps.c',
    'geometry.c',
    'hit.c',
    'marks.c',
    'navigation.c',
    'paint/cairo.c',
    'paint/painter.c',
    'paint/picture.c',
    'paint/pixels.c',
    'paint/text-cache.c',
    'quick/kept.c',
    'quick/provisional.c',
    'relations.c',
    'rows/build.c',
    'rows/lanes.c',
    'rows/parts.c',
    'rows/row.c',
    'rows/side.c',
    'rows/title.c',
    'rows/tree.c',
    'ruler.c',
    'steps.c',
    'timeline.c',
    'viewport.c',
  ),
  c_pch: gio_pch,
  dependencies: timeline_deps,
)
timeline_dep = declare_dependency(link_with: timeline_lib, dependencies: timeline_deps)
