"""From descriptors to classes, and back.

    descriptor set --loading--> definitions --building--> classes --reflection--> fields, descriptors
    generated module, pickle --stable--^

Each part imports only those before it: model, registry, building, loading, reflection, pickling, stable, hints. Stored
pickles and generated modules name `loading`, `reflection`, `stable` and `hints`, so those never move.

What a bundled class imports, from `model` to `stable`, imports nothing slow: no typing, re, dataclasses or weakref.
"""
