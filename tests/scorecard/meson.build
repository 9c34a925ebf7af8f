test('scorecard', python, args: [pytest, files('test_score.py', 'test_advice.py')], suite: 'diagnosis', kwargs: test_options)
