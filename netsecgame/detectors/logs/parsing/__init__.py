"""From log files to an event for each line. Import from the modules; only `options` is light.

    options = ParserOptions(preset="hdfs")                     # options.py
    log = read_log(files, options, ["time", "identifiers"])    # reading.py
    log.lines                                                  # a row for each line, in order
    parser = LogParser.fit(log, training_rows)                 # parser.py; by default, all rows
    events = parser.match(log)
    events.ids, events.templates, events.unseen
    parser = LogParser.from_dict(parser.as_dict())             # plain JSON; has `.options`

`fields.COLUMNS` says what `read_log` can give for each line. An event's id is its place in
`events.templates`. Ids below `events.known` are the parser's own, in order of first appearance.
The rest are kinds of line that it was not fitted on, which get templates for this log alone.
"""
