"""From text such as `noise:kw=1` to attacks and defenses, built in or a user's own."""
