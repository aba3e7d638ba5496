"""Labels for whole clips: features, a summary of them, classifiers, and their fusion."""
