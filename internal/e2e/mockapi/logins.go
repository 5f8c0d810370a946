package mockapi

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// logins is one subscription. Its refresh token is single-use.
type logins struct {
	generation int
	// expired is set once the current access token has run out.
	expired bool
}

// Tokens are the credentials of one generation.
type Tokens struct{ Access, Refresh, ID string }

// Account is the subscription's account.
const Account = "mock-account"

// Work is the first generation of a second subscription.
const Work = 50

// TokensOf returns a generation's tokens. The first is 0.
func TokensOf(generation int) Tokens {
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	claims := fmt.Sprintf(`{"exp":%d,"email":"user@example.com",`+
		`"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":%q}}`,
		time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), AccountOf(generation))
	jwt := encode(`{"alg":"none"}`) + "." + encode(claims) + "."
	return Tokens{fmt.Sprintf("%saccess%02d", jwt, generation), fmt.Sprintf("refresh%02d", generation), jwt + "idid"}
}

// AccountOf returns the account that a generation belongs to.
func AccountOf(generation int) string {
	if generation >= Work {
		return Account + "-work"
	}
	return Account
}

// current returns the subscription that a token belongs to, and its newest generation. The caller has locked p.mu.
func (p *Provider) current(token string) (*logins, int) {
	generation, _ := strconv.Atoi(token[max(len(token)-2, 0):])
	which := max(generation, 0) / Work
	return &p.logins[which], which*Work + p.logins[which].generation
}

// Expire ends the current access tokens, so that the next request has to refresh its own.
func (p *Provider) Expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range p.logins {
		p.logins[i].expired = true
	}
}

func (p *Provider) expired(credential string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	login, generation := p.current(credential)
	return strings.Contains(credential, ".access") && (login.expired || credential != TokensOf(generation).Access)
}

func (p *Provider) account(credential string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, generation := p.current(credential)
	return AccountOf(generation)
}

func (p *Provider) refresh(w http.ResponseWriter, body []byte) {
	form, _ := url.ParseQuery(string(body))
	offered := form.Get("refresh_token") + gjson.GetBytes(body, "refresh_token").Str
	p.mu.Lock()
	login, generation := p.current(offered)
	valid := offered == TokensOf(generation).Refresh
	if valid {
		*login = logins{generation: login.generation + 1}
	}
	tokens := TokensOf(generation + 1)
	p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if !valid {
		p.logf("reused %s", offered)
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant","code":"refresh_token_reused"}`)
		return
	}
	p.logf("spent %s", offered)
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"id_token":%q,`+
		`"expires_in":28800,"scope":"user:inference user:profile"}`,
		tokens.Access, tokens.Refresh, tokens.ID)
}
