"""Aircraft systems as dynamic partitions."""

import dagster as dg

_NAME = "systems"
SYSTEMS = dg.DynamicPartitionsDefinition(name=_NAME)


def register_systems(instance: dg.DagsterInstance, systems: list[str]) -> None:
    """Make the partitions the systems that the data names."""
    known = instance.get_dynamic_partitions(_NAME)
    if added := [system for system in systems if system not in known]:
        instance.add_dynamic_partitions(_NAME, added)
    for gone in set(known) - set(systems):
        instance.delete_dynamic_partition(_NAME, gone)
