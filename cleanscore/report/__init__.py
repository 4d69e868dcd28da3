"""The report: one offline HTML file, with the same content as JSON and as Markdown."""
