"""The HTML that the server sends. The scripts in static/ fill it from the API."""

import jinja2
from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

router = APIRouter(include_in_schema=False)
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


@router.get("/")
def catalog_page() -> HTMLResponse:
    return _render("catalog.html")


@router.get("/docs")
def api_page(request: Request) -> HTMLResponse:
    return _render("api.html", api=request.app.openapi())


def sign_in_page() -> HTMLResponse:
    return _render("sign_in.html", status=401)


def _render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status)
