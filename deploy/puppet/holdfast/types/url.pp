# The address of one replica.
type Holdfast::Url = Pattern[/\Ahttps?:\/\/[\w\[][\w.:\[\]\/~%-]*\z/]
