"""Who is trained on and who is tested: folds, and the groups that they keep apart."""
