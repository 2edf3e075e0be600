"""What a file holds, outside any job: for `seqwarp inspect`, and for forms."""
