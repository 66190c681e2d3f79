set.seed(1)
scores <- rep(1:5, c(6, 25, 38, 25, 6))
z <- replicate(5000, {
  shuffled <- sample(scores)
  mood.test(shuffled[1:40], shuffled[41:100])$statistic
})
cat(sprintf("Z has variance %.2f, and the size is %.2f\n", var(z), mean(abs(z) > 1.96)))
