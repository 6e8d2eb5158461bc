// Bifactor graded response model under irtcmp's default priors. Tuned: an item's respondents come
// sorted by category, so each category is two vectorised Bernoulli terms and a constant.
data {
  int N, J, K, S;
  array[J] int specific;
  array[J, N] int person;     // per item: the respondents by category, then padding
  array[J, K + 1] int start;  // where each category begins in `person`
  array[2] vector[J] key;
}
parameters {
  vector[N] general;
  array[S] vector[N] z_specific;
  vector[S + 1] mu;
  vector<lower=0>[S + 1] sigma;
  vector[J] slope_general, slope_specific;
  array[J] ordered[K - 1] cut;
}
model {
  general ~ std_normal();
  for (s in 1:S) z_specific[s] ~ std_normal();
  mu ~ normal(0, 2);
  sigma ~ lognormal(-0.7, 0.5);
  key[1] .* slope_general ~ normal(mu[S + 1], sigma[S + 1]);
  key[2] .* slope_specific ~ normal(mu[specific], sigma[specific]);
  for (j in 1:J) {
    vector[N] eta = slope_general[j] * general + slope_specific[j] * z_specific[specific[j]];
    cut[j] ~ normal(0, 5);
    for (k in 1:K) {
      int n = start[j, k + 1] - start[j, k];
      vector[n] own = eta[segment(person[j], start[j, k], n)];
      if (k > 1) 1 ~ bernoulli_logit(own - cut[j, k - 1]);
      if (k < K) 0 ~ bernoulli_logit(own - cut[j, k]);
      if (k > 1 && k < K) target += n * log1m_exp(cut[j, k - 1] - cut[j, k]);
    }
  }
}
