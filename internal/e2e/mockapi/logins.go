package mockapi

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// logins is one subscription. Its refresh token is single-use.
type logins struct {
	generation int
	expired    bool // the current access token has run out
}

// Tokens are the credentials of one generation.
type Tokens struct{ Access, Refresh, ID string }

// Account is the subscription's account.
const Account = "mock-account"

// TokensOf returns a generation's tokens. The first is 0.
func TokensOf(generation int) Tokens {
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	claims := fmt.Sprintf(`{"exp":%d,"email":"user@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":%q}}`,
		time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), Account)
	jwt := encode(`{"alg":"none"}`) + "." + encode(claims) + "."
	return Tokens{fmt.Sprintf("%saccess%02d", jwt, generation), fmt.Sprintf("refresh%02d", generation), jwt + "idid"}
}

// Expire ends the current access token, so that the next request has to refresh it.
func (p *Provider) Expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logins.expired = true
}

func (p *Provider) expired(credential string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Contains(credential, ".access") && (p.logins.expired || credential != TokensOf(p.logins.generation).Access)
}

func (p *Provider) refresh(w http.ResponseWriter, body []byte) {
	form, _ := url.ParseQuery(string(body))
	offered := form.Get("refresh_token") + gjson.GetBytes(body, "refresh_token").Str
	p.mu.Lock()
	valid := offered == TokensOf(p.logins.generation).Refresh
	if valid {
		p.logins = logins{generation: p.logins.generation + 1}
	}
	tokens := TokensOf(p.logins.generation)
	p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if !valid {
		p.logf("reused %s", offered)
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant","code":"refresh_token_reused"}`)
		return
	}
	p.logf("spent %s", offered)
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"id_token":%q,"expires_in":28800,"scope":"user:inference user:profile"}`,
		tokens.Access, tokens.Refresh, tokens.ID)
}
