formats_sources = files(
  'cache.c',
  'export-aids.c',
  'export-csv.c',
  'export.c',
  'import-aids.c',
  'import.c',
  'importer.c',
  'open.c',
  'report-copier.c',
  'sources.c',
  'text-output.c',
  'track-copier.c',
  'chrome/export.c',
  'chrome/import-gpus.c',
  'chrome/import-kineto.c',
  'chrome/import-own.c',
  'chrome/import-owners.c',
  'chrome/import-pairs.c',
  'chrome/import-phases.c',
  'chrome/import-rocprof.c',
  'chrome/import-rocprofv3.c',
  'chrome/import-stacks.c',
  'chrome/import-tensorflow.c',
  'chrome/import-tracks.c',
  'chrome/import-xla.c',
  'chrome/import.c',
  'chrome/mender.c',
  'chrome/parser.c',
  'chrome/reader.c',
  'chrome/record.c',
  'files/copies.c',
  'files/newer.c',
  'files/packed.c',
  'files/unpack.c',
  'nsys/database.c',
  'nsys/export-events.c',
  'nsys/export-tables.c',
  'nsys/export.c',
  'nsys/import-calls.c',
  'nsys/import-cpu.c',
  'nsys/import-extras.c',
  'nsys/import-gpu-work.c',
  'nsys/import-gpus.c',
  'nsys/import-ids.c',
  'nsys/import-json.c',
  'nsys/import-names.c',
  'nsys/import-nvtx.c',
  'nsys/import-python.c',
  'nsys/import-report.c',
  'nsys/import-stacks.c',
  'nsys/import.c',
  'nsys/layout.c',
  'nsys/rows.c',
  'wire/generic-events.c',
  'wire/gpu-events.c',
  'wire/host-events.c',
  'wire/labels.c',
  'wire/reader.c',
)

# The shared libarchive loads libxml2, ICU and libstdc++ for formats that Warpline doesn't read,
# which slows the start of every command. From the static one, the linker takes only what is used.
archive_dep = dependency('libarchive', version: '>= 3.4')
archive_deps = [archive_dep.partial_dependency(compile_args: true)]
foreach name : ['archive', 'bz2', 'lz4', 'lzma', 'nettle']
  archive_deps += cc.find_library(name, static: true, required: false)
endforeach
foreach each : archive_deps
  if not each.found()
    archive_deps = [archive_dep]
  endif
endforeach

formats_deps = [
  semantics_dep,
  sqlite_dep,
  table_dep,
  wire_dep,
  zstd_dep,
  cc.find_library('iberty'),
  cc.find_library('protobuf-nanopb', has_headers: 'pb_decode.h'),
  archive_deps,
  dependency('libxxhash'),
  dependency('yajl', version: '>= 2.1'),
  dependency('zlib'),
]

formats_lib = static_library(
  'warpline-formats',
  formats_sources,
  c_pch: gio_pch,
  dependencies: formats_deps,
  pic: true,
)
formats_dep = declare_dependency(link_with: formats_lib, dependencies: formats_deps)
