# How much of Fujimoto & Falk's error rate under a bifactor truth is Monte Carlo error?
# The same data sets are judged from runs of three lengths, on the three models that come close.

conditions: {n_persons: 1000, n_items: 30, n_categories: 4}
replications: 40

groups:
  half: 2
  five: 6
  uneven: {first: i1..i20, last: i21..i30}

models:
  - name: bifactor
    <<: &common {family: gpcm, priors: fujimoto_falk}
    structure: {kind: bifactor, specifics: five}
  - name: two_tier
    <<: *common
    structure: {kind: two_tier, primaries: half, specifics: five}
  - name: two_tier_alternative
    <<: *common
    structure: {kind: two_tier, primaries: uneven, specifics: five}

truths: [bifactor]

parameters:
  slope:
    draw: {kind: uniform, lower: 1, upper: 3}
    geometric_mean: 1.4
  specific_slope:
    draw: {kind: uniform, lower: 1, upper: 3}
    geometric_mean: [1.0, 1.0, 0.7, 1.0, 0.7, 1.0]
  boundaries:
    first: {kind: uniform, lower: -2.5, upper: 0}
    increment: {kind: uniform, lower: 0.75, upper: 1.5}

backends:
  - {kind: gibbs, chains: 1, draws: 200}
  - {kind: gibbs, chains: 1, draws: 800}
  - {kind: gibbs, chains: 1, draws: 3200}
indices: [dic, waic, lpml, loo]
rules: [{kind: parsimony, monte_carlo: false}]
seed: 1
