package remote

// Line is the former name of Connection.
type Line = Connection
