"""What a release is still good for: `published` for series and sums, `likeness` for rows that belong to no home."""
