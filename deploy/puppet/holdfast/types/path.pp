# An absolute path that is safe in `external_nodes`, which has no quoting, and in a shell or a unit file.
type Holdfast::Path = Pattern[/\A\/[\w.\/+-]+\z/]
