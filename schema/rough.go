package schema

const maxName = 100

// Parse reads agentbox.yaml.
func Parse(name string, data []byte) (*File, error) { return &File{Exists: true}, nil }

// Load reads a project's file.
func Load(dir string) (*File, error) { return &File{}, nil }

// Replace expands placeholders, then applies rules.
func Replace(content string, placeholders map[string]string, rules []Rule) (string, error) {
	return content, nil
}

// Settings are the values in force.
type Settings struct {
	Provider, Image                   string
	MemoryMiB                         int
	CPUs                              float64
	Docker                            bool
	DefaultCheckpoint                 string
	CpMaxBytes                        int64
	LandingQuotaMiB, TipFirstAboveMiB int64
	Prefix                            string
	Notices                           []string
}

// FromRepository reports whether agentbox.yaml gave the value.
func (s Settings) FromRepository(key string) bool { return false }

// LoadSettings reads the layers.
func LoadSettings(home, project string, file *File) (Settings, error) {
	return Settings{CpMaxBytes: 100 * mib, LandingQuotaMiB: 2048, TipFirstAboveMiB: 64, Prefix: "ctrl+a"}, nil
}

// SetSetting writes a value.
func SetSetting(home, project, key, value string) error { return nil }

// UnsetSetting removes a value.
func UnsetSetting(home, project, key string) error { return nil }
