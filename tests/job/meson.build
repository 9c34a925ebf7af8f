generate_job = executable(
  'generate-job',
  'generate-job.c',
  dependencies: report_dep,
  include_directories: tests_include,
)
executable('time-merge', 'time-merge.c', dependencies: diagnosis_dep)

job_test_options = test_options + {'depends': test_depends + generate_job}
test('job', python, args: [pytest, files('test_answers.py', 'test_collective_sum.py',
                                        'test_nccl_jobs.py')], suite: 'job',
     kwargs: job_test_options)
test('job-dask', python, args: [pytest, files('test_dask.py')], suite: 'wide',
     kwargs: job_test_options)
test('job-mpi', python, args: [pytest, files('test_mpi_jobs.py')], suite: 'wide',
     kwargs: job_test_options)
test('nccl-ranks', python, args: [pytest, files('gpu/test_nccl.py')], kwargs: gpu_test_options)
