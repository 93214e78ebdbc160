"""Pictures: figures, and pages that work offline."""
