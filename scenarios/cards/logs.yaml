# A sensor card. Rates and ranks are for one unit; `low` and `high` bound a 95% interval.
# Where no error was seen, `rate` is the upper bound.
format: 1
detector: logs (auto)
unit: sequence
source: Loghub's HDFS (Xu et al.), the latest 30% of 431,295 blocks
miss:
  rate: 0.0003179
  low: 5.611e-05
  high: 0.001798
  upper_bound: false
  errors: 1
  out_of: 3146
  kappa: 3
false_alarm:
  rate: 2.376e-05
  low: 8.082e-06
  high: 6.987e-05
  upper_bound: false
  errors: 3
  out_of: 126242
  kappa: 5
