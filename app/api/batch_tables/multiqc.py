"""A batch's export as a table for MultiQC's report."""

import html
import json

import pyarrow as pa

from workers.engine.contract.errors import InputError
from workers.engine.kinds import KINDS
from workers.store.records.batches import BatchRecord


def multiqc_content(batch: BatchRecord, rows: pa.Table) -> bytes:
    """Custom content. MultiQC puts texts into its page as they are, so they are escaped here."""
    kind = KINDS[batch.kind]
    meanings = {name: field.description for name, field in kind.summary.model_fields.items()}
    if "sample" not in rows.schema.names:
        raise InputError("MultiQC needs each row's name: add sample to the columns")
    shown = rows.select([name for name in rows.schema.names if name not in ("sample", "job")])
    headers = {
        html.escape(field.name): {"description": meanings.get(field.name) or ""}
        | ({"format": "{:,.0f}"} if pa.types.is_integer(field.type) else {})
        for field in shown.schema
    }
    data = {
        html.escape(sample): {
            html.escape(name): html.escape(value) if isinstance(value, str) else value
            for name, value in row.items()
            if value is not None
        }
        for sample, row in zip(rows["sample"].to_pylist(), shown.to_pylist(), strict=True)
    }
    section = f"seqwarp_{batch.kind}_{batch.id}"
    content = {
        "id": section,
        "section_name": f"seqwarp {batch.kind}",
        "description": f"{kind.purpose}. Batch {batch.id}.",
        "plot_type": "table",
        "pconfig": {"id": f"{section}_table", "title": f"seqwarp {batch.kind}"},
        "headers": headers,
        "data": [data],  # in a list, names are left whole: else `x_trimmed` would overwrite `x`
    }
    return json.dumps(content, ensure_ascii=False).encode()
