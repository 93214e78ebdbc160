# A sensor card. Rates and ranks are for one unit; `low` and `high` bound a 95% interval.
# Where no error was seen, `rate` is the upper bound.
format: 1
detector: wifi (forest)
unit: frame
source: generated data, which says nothing about a real network
miss:
  rate: 0.006813
  low: 0.0
  high: 0.006813
  upper_bound: true
  errors: 0
  out_of: 560
  kappa: 2
false_alarm:
  rate: 0.007849
  low: 0.0054
  high: 0.0114
  upper_bound: false
  errors: 27
  out_of: 3440
  kappa: 2
