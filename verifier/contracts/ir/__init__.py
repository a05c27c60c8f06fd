"""What IR passes and instruction selection must preserve."""
