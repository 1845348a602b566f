"""Portfolio rules: from predictions to weights."""
