"""What a step must preserve. The only code above the core that sees both versions."""
