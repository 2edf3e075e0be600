"""Files to try `search` on."""

from workers.engine.kinds.synthetic import Files, Synthetic, fasta


def files() -> Files:
    draw = Synthetic(1)
    sensor, kinase, binder = draw.protein(130), draw.protein(260), draw.protein(90)
    families = {"receptor": sensor + kinase, "sensor": sensor, "kinase": kinase, "binder": binder}
    database = {f"unrelated{number}": draw.protein(300) for number in range(200)}
    for family, ancestor in families.items():
        for number, share in enumerate((0.08, 0.25, 0.4, 0.5, 0.6), 1):
            cut = draw.randrange(20, len(ancestor) - 20)
            relative = draw.diverge(ancestor[:cut] + ancestor[cut + number :], share)
            database[f"{family}{number} a relative of the {family}"] = draw.protein(25) + relative
    queries = {"receptor": families["receptor"], "adaptor": binder + draw.protein(60) + sensor}
    return {"queries": {"proteins.fa": fasta(queries)}, "targets": {"database.fa": fasta(database)}}
