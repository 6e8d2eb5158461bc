# One peer's fit of one case, at its defaults: Rscript em.R CASES.json ID mirt|tam
# Prints the CPU seconds of the fit and its log-likelihood.
args <- commandArgs(trailingOnly = TRUE)
cases <- jsonlite::fromJSON(args[1], simplifyDataFrame = FALSE)
case <- Filter(function(x) x$id == args[2], cases)[[1]]
data <- read.csv(file.path(dirname(args[1]), case$data))
data[] <- lapply(data, function(x) match(x, sort(unique(x))) - 1)
factors <- lapply(case$structure$factors, match, names(data))
kind <- case$structure$kind

syntax <- function(factors) {
  lines <- paste(names(factors), "=", sapply(factors, paste, collapse = ","))
  if (length(factors) > 1) lines <- c(lines, paste("COV =", paste(names(factors), collapse = "*")))
  mirt::mirt.model(paste(lines, collapse = "\n"))
}

fit_mirt <- function() {
  type <- c(rasch = "Rasch", pcm = "Rasch", `2pl` = "2PL", `3pl` = "3PL", grm = "graded",
            gpcm = "gpcm", grsm = "grsm", rsm = "rsm", nominal = "nominal")[[case$family]]
  if (kind %in% c("bifactor", "two_tier")) {
    primary <- seq_len(max(length(case$structure$correlated), 1))
    specific <- rep(NA, ncol(data))
    for (k in seq_along(factors[-primary])) specific[factors[-primary][[k]]] <- k
    fit <- mirt::bfactor(data, specific, syntax(factors[primary]), itemtype = type, verbose = FALSE)
  } else {
    model <- if (kind == "correlated") syntax(factors) else length(factors)
    method <- if (length(factors) > 3) "MHRM" else "EM"  # Its EM grid is too coarse by then.
    fit <- mirt::mirt(data, model, itemtype = type, method = method, verbose = FALSE)
  }
  mirt::extract.mirt(fit, "logLik")
}

fit_tam <- function() {
  -TAM::tam.mml.2pl(data, irtmodel = toupper(case$family), verbose = FALSE)$deviance / 2
}

suppressMessages(library(c(mirt = "mirt", tam = "TAM")[[args[3]]], character.only = TRUE))
set.seed(1)
time <- system.time(loglik <- if (args[3] == "mirt") fit_mirt() else fit_tam())
cat(sprintf("\n%.4f %.4f\n", time[["user.self"]] + time[["sys.self"]], loglik))
