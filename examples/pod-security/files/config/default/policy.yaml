# How this cluster applies the rules: settings, modes and exceptions. See `kb-rs help policy`.
settings:
  level: restricted # or baseline
