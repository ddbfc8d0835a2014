# Values of a tool result that say nothing about the task.
trivial_values: ['0', '1', done, error, 'false', 'no', none, 'null', ok, success, successful, 'true', 'yes']
number_words: [zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve]

# A regular expression for the unit in a number's key or surrounding text, and the divisors that convert it.
unit_divisors:
  '(?<![a-z])ms\b|millis': [1000]
  'byte|size': [1000, 1024, 1000000, 1048576, 1000000000, 1073741824]
  'cents': [100]
