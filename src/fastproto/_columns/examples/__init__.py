"""The engine for `tf.train.Example` and `SequenceExample`, whose features are not fields."""
