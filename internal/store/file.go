package store

// ReadFile reads a versioned JSON file that another package keeps in the store. It refuses a newer version.
func ReadFile(path string, document any) error { return readRecord(path, document) }

// WriteFile replaces such a file. Its type has a field for DocumentVersion, under the key "version".
func WriteFile(path string, document any) error { return writeRecord(path, document) }
