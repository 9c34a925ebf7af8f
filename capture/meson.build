# What runs on the target's host. It needs only the C library there: the rest is linked statically.
capture_include = include_directories('.')

# The CUPTI and NVTX3 headers: where the option says, in the packages that pip installed for the
# build, in a toolkit, or among the system's.
cuda_include_dirs = get_option('cupti_include_dirs')
if cuda_include_dirs.length() == 0 and for_wheel
  found = run_command(wheel_python, '-c', 'import nvidia.cu13 as c; print(*c.__path__, sep="\\n")',
                      check: false)
  if found.returncode() == 0
    cuda_include_dirs += found.stdout().split('\n')[0] / 'include'
  endif
endif
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', '/opt/cuda/bin/nvcc', required: false)
if cuda_include_dirs.length() == 0 and nvcc.found()
  fs = import('fs')
  toolkit = fs.parent(fs.parent(nvcc.full_path()))
  foreach folder : ['include', 'extras/CUPTI/include',
                    'targets' / host_machine.cpu_family() + '-linux/include']
    if toolkit != '/usr' and fs.is_dir(toolkit / folder)
      cuda_include_dirs += toolkit / folder
    endif
  endforeach
endif
cuda_args = []
foreach folder : cuda_include_dirs
  cuda_args += '-isystem' + folder
endforeach
have_cuda = (
  cc.has_header_symbol('cupti.h', 'CUpti_ActivityKernel9', args: cuda_args,
                       required: get_option('cuda'))
  and cc.has_header_symbol('nvtx3/nvToolsExtPayload.h', 'NVTX3EXT_CBID_nvtxEventBatchSubmit',
                           args: cuda_args, required: get_option('cuda'))
)
if not have_cuda and not get_option('cuda').disabled()
  warning('The CUPTI and NVTX3 headers were not found, so this build cannot trace CUDA or NVTX. ' +
          'Install a CUDA 13 toolkit, or name their folders with -Dcupti_include_dirs.')
endif
summary({'CUDA and NVTX capture': have_cuda}, bool_yn: true)
cuda_headers_dep = declare_dependency(compile_args: cuda_args)
dl_dep = cc.find_library('dl', required: false)

wire_sources = files(
  'wire/arena.c',
  'wire/buffer.c',
  'wire/event.c',
  'wire/launches.c',
  'wire/packet.c',
  'wire/queue.c',
  'wire/records.c',
  'wire/segment.c',
)
wire_dep = declare_dependency(
  link_with: static_library('warpline-wire', wire_sources, 'wire/secret-names.c', 'wire/secrets.c',
                            pic: true),
  include_directories: capture_include,
)

cpython_sources = files('collector/utf8.c', 'cpython/layout.c', 'cpython/site.c')

collector_sources = cpython_sources + files(
  'collector/attach.c',
  'collector/backtrace.c',
  'collector/call-sites.c',
  'collector/child-environment.c',
  'collector/children.c',
  'collector/endings.c',
  'collector/jumps.c',
  'collector/libc/once.c',
  'collector/memory-locks.c',
  'collector/os-call.c',
  'collector/os-io.c',
  'collector/os-process.c',
  'collector/os-waits.c',
  'collector/python/frames.c',
  'collector/python/gil.c',
  'collector/python/hooks.c',
  'collector/python/interpreter.c',
  'collector/real.c',
  'collector/rights.c',
  'collector/torch/injection.c',
  'collector/torch/inputs.c',
  'collector/torch/interpreter.c',
  'collector/torch/library.c',
  'collector/torch/module-tree.c',
  'collector/torch/modules.c',
  'collector/torch/names.c',
  'collector/torch/operators.c',
  'collector/torch/shortcut.c',
  'collector/vfork.c',
  'collector/write.c',
)
if have_cuda
  collector_sources += files(
    'collector/cuda/activity.c',
    'collector/cuda/buffers.c',
    'collector/cuda/calls.c',
    'collector/cuda/devices.c',
    'collector/cuda/driver-thread.c',
    'collector/cuda/exposed-nodes.c',
    'collector/cuda/find-cupti.c',
    'collector/cuda/graphs.c',
    'collector/cuda/injection.c',
    'collector/cuda/libraries.c',
    'collector/cuda/other-profilers.c',
    'collector/cuda/replays.c',
    'collector/cuda/syncs.c',
    'collector/cuda/uploads.c',
    'collector/nvtx/annotations.c',
    'collector/nvtx/injection.c',
    'collector/memory.c',
    'collector/nvtx/names.c',
    'collector/nvtx/nccl.c',
    'collector/nvtx/payloads.c',
    'collector/nvtx/registry.c',
    'collector/nvtx/schemas.c',
  )
endif

# A sanitizer's runtime must be the first library of a program, so the collector can't bring one.
unsanitized = ['b_sanitize=none', 'b_coverage=false']
libc_name = shared_module('libc-name', 'collector/libc/name-only.c', override_options: unsanitized,
                          link_args: ['-nostdlib', '-Wl,-soname,libc.so.6'])
collector_options = {
  'dependencies': cuda_headers_dep,
  # musl lacks the checking forms of the C library's functions.
  'c_args': ['-U_FORTIFY_SOURCE', '-include', meson.current_source_dir() / 'collector/libc/optional.h'],
  'link_args': [
    '-nodefaultlibs',
    '-Wl,--no-as-needed,' + libc_name.full_path(),
    '-Wl,-lgcc_eh,-lgcc,-l:libc_nonshared.a',
    '-Wl,--exclude-libs,ALL',
    '-Wl,-z,now,-z,nodelete',
    '-Wl,--version-script=' + meson.current_source_dir() / 'collector/versions.map',
  ],
  'link_depends': ['collector/versions.map', libc_name],
  'gnu_symbol_visibility': 'hidden',
  # Some stand-ins must pass a call on as a jump, which takes optimization.
  'override_options': unsanitized + ['b_lundef=false', 'optimization=2'],
  'install': true,
  'install_dir': private_dir,
}
collector = shared_library('warpline-collector', collector_sources + wire_sources,
                           kwargs: collector_options)
# The same with MPI's names, which only a program that is recorded with `-t mpi` may see.
mpi_collector = shared_library(
  'warpline-collector-mpi',
  files(
    'collector/mpi/call.c',
    'collector/mpi/collectives.c',
    'collector/mpi/communicators.c',
    'collector/mpi/functions.c',
    'collector/mpi/library.c',
    'collector/mpi/messages.c',
    'collector/mpi/redirect.c',
    'collector/mpi/requests.c',
    'collector/mpi/table.c',
  ),
  objects: collector.extract_all_objects(recursive: false),
  kwargs: collector_options,
)

agent_sources = cpython_sources + files(
  'agent/capture.c',
  'agent/clock-keeper.c',
  'agent/code/binaries.c',
  'agent/code/lines.c',
  'agent/code/source-files.c',
  'agent/code/stacks.c',
  'agent/code/symbols.c',
  'agent/counters/host.c',
  'agent/counters/monitor.c',
  'agent/counters/system-usage.c',
  'agent/counters/task-usage.c',
  'agent/doctor/doctor.c',
  'agent/doctor/gpus.c',
  'agent/doctor/limits.c',
  'agent/environment.c',
  'agent/gpu/devices.c',
  'agent/gpu/driver.c',
  'agent/gpu/nvml.c',
  'agent/gpu/origins.c',
  'agent/gpu/source.c',
  'agent/gpu/state.c',
  'agent/link.c',
  'agent/map.c',
  'agent/namespaces.c',
  'agent/perf/access.c',
  'agent/perf/code.c',
  'agent/perf/events.c',
  'agent/perf/mappings.c',
  'agent/perf/decoded-record.c',
  'agent/perf/python-frames.c',
  'agent/perf/reader.c',
  'agent/perf/samples.c',
  'agent/perf/source.c',
  'agent/perf/tasks.c',
  'agent/perf/unwind.c',
  'agent/proc.c',
  'agent/python/reader.c',
  'agent/python/sampler.c',
  'agent/python/stacks.c',
  'agent/ranges.c',
  'agent/run-info.c',
  'agent/session-launch.c',
  'agent/session.c',
  'agent/source.c',
  'agent/stream.c',
  'agent/target.c',
  'agent/thread-records.c',
  'agent/threads.c',
  'agent/untraced.c',
  'agent/watch/history.c',
  'agent/watch/loop.c',
  'agent/watch/ring.c',
  'agent/watch/signs.c',
  'agent/watch/triggers.c',
  'agent/watch/watch.c',
  'collector/cuda/find-cupti.c',
)
have_gpu_metrics = have_cuda and cc.has_header('cupti_pmsampling.h', args: cuda_args)
if have_gpu_metrics
  agent_sources += files(
    'agent/gpu/metrics.c',
    'agent/gpu/pm-library.c',
    'agent/gpu/pm-plan.c',
    'agent/gpu/pm-writer.c',
  )
  # cupti_profiler_host.h is C, except that it includes C++'s <string>; this empty one stands in.
  configure_file(output: 'string', configuration: {})
else
  agent_sources += files('agent/gpu/metrics-absent.c')
endif
agent_args = [
  '-DWPL_HAVE_CUDA=@0@'.format(have_cuda.to_int()),
  '-DWPL_COLLECTOR_NAME="libwarpline-collector.so"',
  '-DWPL_MPI_COLLECTOR_NAME="libwarpline-collector-mpi.so"',
]
agent_deps = [wire_dep, dl_dep, cuda_headers_dep, dependency('threads')]
foreach name : ['dw', 'elf', 'zstd', 'z']
  agent_deps += cc.find_library(name, static: true)
endforeach
agent_dep = declare_dependency(
  link_with: static_library('warpline-agent', agent_sources, c_args: agent_args,
                            dependencies: agent_deps),
  dependencies: agent_deps,
)
agent = executable(
  'warpline-agent',
  files('agent/main.c', 'agent/old-glibc.c'),
  dependencies: agent_dep,
  install: true,
  install_dir: private_dir,
)
test_depends += [agent, collector, mpi_collector]

subdir('relay')
