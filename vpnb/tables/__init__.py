"""From the records of runs to tables: of any runs, and of the paper's experiments and claims."""
