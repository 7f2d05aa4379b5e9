"""Pure tables: dtypes, promotion, errors, shapes, ops and folds."""
