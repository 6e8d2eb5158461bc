# The simulation study of Gibbons, Immekus & Bock: what does a unidimensional model do to the
# scores of bifactor data? Their text names four factors of two levels; all sixteen cells are here.

conditions:
  n_persons: 1000
  n_items: [50, 100]
  n_categories: 4
  domains: [5, 10]
  primary_loading: [0.5, 0.75]
  domain_loading: [0.25, 0.5]
replications: 100

groups:
  domain: $domains

models:
  - name: unidimensional
    family: {kind: grm, link: probit}
    structure: unidimensional
  - name: bifactor
    family: {kind: grm, link: probit}
    structure: {kind: bifactor, specifics: domain}

truths: [bifactor]
parameters:
  loading: $primary_loading
  specific_loading: $domain_loading
  thresholds: [-1, 0, 1]   # The paper gives none.

backends: [em]
indices: [aic, bic]
measures: [scores, recovery]
seed: 1
