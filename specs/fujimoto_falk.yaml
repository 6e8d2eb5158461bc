# The simulation study of Fujimoto & Falk (2024): which index finds the true dimensionality?
# To their four indices it adds the integrated and marginal ones, and AIC and BIC.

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
    <<: &common {family: gpcm, priors: fujimoto_falk}
    structure: unidimensional
  - name: two_dimensional
    <<: *common
    structure: {kind: correlated, factors: half}
  - name: six_dimensional
    <<: *common
    structure: {kind: correlated, factors: five}
  - name: bifactor
    <<: *common
    structure: {kind: bifactor, specifics: five}
  - name: two_tier
    <<: *common
    structure: {kind: two_tier, primaries: half, specifics: five}
  - name: two_tier_alternative
    <<: *common
    structure: {kind: two_tier, primaries: uneven, specifics: five}

truths: [unidimensional, two_dimensional, bifactor, two_tier]

# The paper drew its item values once. Here each replication draws its own, in the same way.
# Its "target scaling factor" is read as the geometric mean of a factor's slopes.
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

backends:
  - {kind: gibbs, chains: 2, max_sweeps: 4000}   # the paper ran one chain
  - {kind: em, accuracy: 0.2}                    # of the log-likelihood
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
  - aic
  - bic

rules:
  - {kind: parsimony, monte_carlo: false}   # as published; selection.csv follows this one
  - parsimony                               # what `irtcmp compare` uses
  - best
seed: 1
