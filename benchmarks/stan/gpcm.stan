// Four-category GPCM with correlated primary factors and optional specific ones, under the priors
// of Fujimoto & Falk. Tuned: non-centred, vectorised over persons, one exponential per response.
data {
  int N, J, P, S;
  array[J, N] int y;
  array[J] int primary, specific;
}
transformed data {
  array[J] vector[N] scores;
  array[J] vector[3] at_least = rep_array(zeros_vector(3), J);
  for (j in 1:J) {
    scores[j] = to_vector(y[j]);
    for (n in 1:N) for (k in 1:y[j, n]) at_least[j, k] += 1;
  }
}
parameters {
  matrix[N, P] z_primary;
  array[S] vector[N] z_specific;
  cholesky_factor_corr[P] L;
  vector[P] mu_primary;
  vector[S] mu_specific;
  real mu_beta;
  vector[J] log_primary, beta, tau1, tau2;
  vector[S > 0 ? J : 0] log_specific;
}
transformed parameters {
  matrix[P, P] rho = multiply_lower_tri_self_transpose(L);
}
model {
  matrix[N, P] theta = z_primary * L';
  L ~ lkj_corr_cholesky(1);
  for (p in 2:P) rho[p, :p - 1] ~ normal(0, 2);
  to_vector(z_primary) ~ std_normal();
  for (s in 1:S) z_specific[s] ~ std_normal();
  mu_primary ~ std_normal();
  mu_specific ~ normal(-0.41, 1);
  mu_beta ~ normal(0, 2);
  log_primary ~ normal(mu_primary[primary], 0.5);
  if (S > 0) log_specific ~ normal(mu_specific[specific], 0.5);
  beta ~ normal(mu_beta, 5);
  append_row(tau1, tau2) ~ normal(0, 10);
  for (j in 1:J) {
    vector[3] steps = beta[j] + [tau1[j], tau2[j], -tau1[j] - tau2[j]]';
    vector[3] w = exp(-cumulative_sum(steps));
    vector[N] eta = exp(log_primary[j]) * theta[:, primary[j]];
    if (S > 0) eta += exp(log_specific[j]) * z_specific[specific[j]];
    vector[N] e = exp(eta);
    target += dot_product(scores[j], eta) - dot_product(at_least[j], steps);
    target += -sum(log1p(e .* (w[1] + e .* (w[2] + e * w[3]))));
  }
}
