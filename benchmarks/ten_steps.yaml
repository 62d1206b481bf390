format: 1
target: responded
key: customer_id
steps:
  - {type: outliers, columns: [income, balance], method: percentiles}
  - {type: formula, name: income_per_visit, formula: income / (visits + 1)}
  - {type: date parts, columns: [contacted_on], parts: [month, weekday], keep: false}
  - {type: impute, columns: [income, balance, x3, income_per_visit]}
  - {type: merge rare, columns: [job, product]}
  - {type: scale, columns: [income, recency], method: log}
  - {type: scale, columns: [x0, x1, x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, balance], method: z-score}
  - {type: bin, columns: [age, tenure], method: equal depth, bins: 10, result: numbers}
  - {type: encode, columns: [channel, region, plan, device, segment, owner], method: one-hot}
  - {type: encode, columns: [job, store, product, postcode], method: target rate}
