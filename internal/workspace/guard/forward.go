package guard

import "boxenv/internal/policy/sites"

// Sites is sites.Sites.
type Sites = sites.Sites
