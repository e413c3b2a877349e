"""What a schema says, as plain records, with the rules for their names, defaults and validity."""
