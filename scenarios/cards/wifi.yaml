# A sensor card. Rates and ranks are for one unit; `low` and `high` bound a 95% interval.
# Where no error was seen, `rate` is the upper bound.
format: 1
detector: wifi (forest)
unit: frame
source: AWID2 (Kolias et al.), an authentication flood and a normal hour; a random 34%
miss:
  rate: 0.01333
  low: 0.002358
  high: 0.07173
  upper_bound: false
  errors: 1
  out_of: 75
  kappa: 2
false_alarm:
  rate: 5.936e-05
  low: 0.0
  high: 5.936e-05
  upper_bound: true
  errors: 0
  out_of: 64713
  kappa: 4
