# The design of fujimoto_falk.yaml, on the very same data sets, under irtcmp's default priors.

conditions:
  n_persons: [200, 500, 1000]
  n_items: 30
  n_categories: 4
replications: 100

groups:
  half: 2
  five: 6
  uneven: {first: i1..i20, last: i21..i30}

models:
  - name: unidimensional
    family: gpcm
    structure: unidimensional
  - name: two_dimensional
    family: gpcm
    structure: {kind: correlated, factors: half}
  - name: six_dimensional
    family: gpcm
    structure: {kind: correlated, factors: five}
  - name: bifactor
    family: gpcm
    structure: {kind: bifactor, specifics: five}
  - name: two_tier
    family: gpcm
    structure: {kind: two_tier, primaries: half, specifics: five}
  - name: two_tier_alternative
    family: gpcm
    structure: {kind: two_tier, primaries: uneven, specifics: five}

truths: [unidimensional, two_dimensional, bifactor, two_tier]

parameters:
  slope:
    draw: {kind: uniform, lower: 1, upper: 3}
    geometric_mean: 1.4
  specific_slope:
    draw: {kind: uniform, lower: 1, upper: 3}
    geometric_mean: [1.0, 1.0, 0.7, 1.0, 0.7, 1.0]
  correlation: 0.5
  boundaries:
    first: {kind: uniform, lower: -2.5, upper: 0}
    increment: {kind: uniform, lower: 0.75, upper: 1.5}

backends: [{kind: gibbs, chains: 2, max_sweeps: 4000}]
indices:
  - dic
  - waic
  - lpml
  - loo
  - {kind: lpml, focus: integrated}
  - {kind: loo, focus: integrated}
  - {kind: dic, focus: marginal}
  - {kind: waic, focus: marginal}
  - {kind: lpml, focus: marginal}
  - {kind: loo, focus: marginal}

rules: [parsimony, {kind: parsimony, monte_carlo: false}, best]
seed: 1
