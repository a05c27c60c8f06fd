"""What can be decided without values: Datalog rules over facts about a function."""
